"""Every ranking weight, with its reason. Scores are in units of summed inverse document frequency."""

# --- Terms
# A part of a compound is weaker evidence than the compound; framing words barely tell sessions apart.
TERM_NEEDS = {"required": 1.0, "part": 0.4, "framing": 0.25}
# A completion is usually what was meant; a correction is sometimes a different, honest word.
COMPLETED = 0.7
CORRECTED = 0.6

# --- Messages
# How much a long message is discounted, as BM25's b.
LENGTH_PENALTY = 0.5
# By voice: user, assistant, tool, title. Tool output repeats words without being about them.
VOICES = (1.0, 1.0, 0.6, 1.0)
# Compaction summaries, attachments and retold search results must not outrank what they repeat.
SECONDHAND = 0.5
# What a term counts for when it is one or two turns away: a question and its answer share their words.
NEIGHBOURS = (0.6, 0.35)

# --- Episodes
# BM25's k1 and b, over the number of an episode's messages that hold the term.
EPISODE_SATURATION = 1.2
EPISODE_LENGTH_PENALTY = 0.4
BEST_MESSAGE = 0.5
BEST_NEIGHBOURHOOD = 1.0
WHOLE_EPISODE = 1.0
# Terms within a sentence or two of each other, and terms side by side as in the query.
PASSAGE = 0.5
PASSAGE_WORDS = 30
ADJACENT = 0.3
# `#482` or `.env` exactly as typed, as a multiple of the score.
LITERAL = 0.5
# A date in the question is a recollection, so it only tips the balance, and fades over days.
NAMED_DATE = 0.4
NAMED_DATE_FADE_DAYS = 7
# Nobody started a cron, subagent or tool session, so it is rarely the one that they remember.
BACKGROUND = 0.7
# Each further episode of a conversation has to be this much better to take another slot.
FURTHER_EPISODE = 0.7
# A conversation this short is read whole in one call, so it never takes two slots.
FEWEST_TURNS_FOR_TWO_SLOTS = 16
# Under `sort=newest` or `oldest`, a match is good if it scores this share of the best.
GOOD_MATCH = 0.45

# --- Anchors
ANCHOR_MESSAGE = 1.0
ANCHOR_NEIGHBOURHOOD = 0.5
ANCHOR_CLOSENESS = 1.0
ANCHOR_MEANING = 1.0

# --- Work done per query
# Postings read to choose candidates, rarest terms first. Commoner terms are then looked up in those alone.
POSTINGS_BUDGET = 12_000
CANDIDATE_EPISODES = 24
# How many episodes, and messages in each, have their text read for proximity.
EPISODES_READ = 8
MESSAGES_READ = 3

# --- Meaning
MEANING = 1.0
ORDINARY_COSINE = 0.3
RELATED_COSINE = 0.35

# --- Strength
STRONG = 0.55
NOTHING = 0.2
