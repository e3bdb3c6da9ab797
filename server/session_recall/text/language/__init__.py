"""What is known of languages: stems, stop words, spellings and units."""
