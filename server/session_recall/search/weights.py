"""Every weight of the ranking, and those of the strength. `benchmarks/fit.py` fits them."""

# --- Set by hand
# What a piece of a compound, an everyday word, or a word that only frames the request counts for.
MINOR_TERM = 0.4
# What a term counts for with each passage that it lies further back.
FADE = 0.8
# In log-odds: what lying in the caller's project adds. No labelled question says where it was asked.
HERE = 3.0

# --- Fitted: the log-odds that a passage holds the answer. `search/features.py` defines each feature.
RANKING = {
    # An answer has the query's words, or follows the question that has them.
    "context": 1.28,
    "exchange": 0.51,
    "wording": 1.18,
    # It need not repeat the words that its task, or its whole episode, is about.
    "topic": 3.71,
    # It lies in an episode that says the query in one breath, and not by sheer length.
    "episode_best": 1.56,
    "episode_size": -0.63,
    "named_date": 5.25,
    # It was said, or is a failure or a command with a whole wording; in sentences; seldom deep in a long message.
    "machine_text": -2.54,
    "sentences": 4.87,
    "depth": -1.03,
    # A task is stated at the start and reported at the end. "Let me look" in between says nothing.
    "opening": 1.52,
    "late_in_work": 1.03,
    "lead_in": -3.01,
    # A plan, a report or a written document is prose too, and any part of it is as likely as another.
    "document": -2.03,
    # In a chat the user states the facts.
    "user_in_chat": 1.24,
    # With the [semantic] extra.
    "meaning": 4.21,
    "episode_meaning": 10.73,
}

# --- Fitted: the log-odds that a result is the right conversation. `search/signs.py` defines each sign.
STRENGTH = {
    "prior": -1.99,
    # Its lead over the other conversations, times the share of a wording in its best passage: leading a field
    # of poor matches proves little.
    "lead": 1.41,
    # The share of the terms that it has anywhere, and the share that the whole history lacks.
    "held": 1.72,
    "unknown": -3.96,
    "as_worded": 0.24,
    # Wordings that agree on it are better evidence than one.
    "several_wordings": 0.48,
    "close_in_meaning": 1.27,
}
