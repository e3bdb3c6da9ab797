"""Every ranking weight, with its reason. A query's terms share one unit of weight, so scores are near 1."""

# --- Terms, on top of inverse document frequency
# A part of a compound is weaker evidence than the compound; framing words barely tell sessions apart.
TERM_NEEDS = {"required": 1.0, "part": 0.4, "framing": 0.25}
# People misremember wording, but not identifiers, and seldom names.
IDENTIFIER = 1.4
NAME = 1.2
EVERYDAY = 0.5
# A word that is an episode's topic recurs there; a passing one does not. The power of that rate, and its cap.
RECURRENCE = 0.4
MOST_RECURRENCE = 2.5
# Assumed for a term too common to read in full.
USUAL_RECURRENCE = 1.6
# A completion is usually what was meant; a correction is sometimes a different, honest word.
COMPLETED = 0.7
CORRECTED = 0.6

# --- Messages
# BM25's k1 and b.
SATURATION = 1.2
LENGTH_PENALTY = 0.5
# By voice: user, assistant, tool, title. Tool output repeats words without being about them.
VOICES = (1.0, 1.0, 0.6, 1.0)
# "Where did I say..." and "my bike" point at the user's own words.
ASSISTANT_WHEN_ABOUT_THE_USER = 0.7
# Compaction summaries, attachments and retold search results must not outrank what they repeat.
SECONDHAND = 0.5
# A message's strength: its BM25, its best passage, terms side by side as in the query, and its neighbours.
FREQUENCY = 0.5
PASSAGE = 0.8
ADJACENT = 1.1
NEIGHBOURHOOD = 0.35
PASSAGE_CHARS = 200
# What a term counts for when it is one or two turns away: a question and its answer share their words.
NEIGHBOURS = (0.6, 0.35)
# `#482` or `.env` exactly as typed, as a multiple of the strength.
LITERAL = 0.5

# --- Episodes, beside their strongest message
# A topic is spoken of more than once, and often in the opening request or the title.
SECOND_MESSAGE = 0.25
OPENING = 0.15
WHOLE_EPISODE = 0.3
# BM25's k1 and b, over the number of an episode's messages that hold the term.
EPISODE_SATURATION = 2.0
EPISODE_LENGTH_PENALTY = 0.4
# The best of many messages is high by luck, so scores fall by this power of the turns past a short session's.
LUCK = 0.08
SHORT_SESSION_TURNS = 8
# Terms are together within this many turns. A long session holds most words somewhere.
TOGETHER_TURNS = 2
# A date in the question is a recollection, so it only tips the balance, and fades over days.
NAMED_DATE = 0.4
NAMED_DATE_FADE_DAYS = 7
# Nobody started a cron, subagent or tool session, so it is rarely the one that they remember.
BACKGROUND = 0.7
# Each further episode of a conversation has to be this much better to take another slot.
FURTHER_EPISODE = 0.7
# A conversation shorter than this is read whole in one call: it takes one slot, and its terms are together.
LONG_CONVERSATION_TURNS = 16
# A further episode, or a hit ordered by time, has to score this share of the best.
GOOD_MATCH = 0.4

# --- Anchors: log-odds that a message holds the answer, fitted among the matching messages of right episodes
# Its BM25 as a share of the episode's best, and how much of the query its exchange holds.
ANCHOR_FREQUENCY = 2.2
ANCHOR_EXCHANGE = 2.2
# These two are set by judgement, not fitted.
ANCHOR_LITERAL = 5.0
ANCHOR_MEANING = 3.0
# Among loose matches, whose words they are says more than how many match.
ANCHOR_CREDIT = 2.2
# The answer follows the question that has the words, and the turns that work up to it.
ANCHOR_ANSWERS = 2.2
ANCHOR_LEAD_UP = 1.4
LEAD_UP_TURNS = 4
LEAD_UP_FADE = 0.7
# It is seldom itself a question or a one-liner, and least of all an agent's "let me look at the file".
ANCHOR_ASKS = 0.8
ANCHOR_BRIEF = 0.8
ANCHOR_REMARK = 0.6
ANCHOR_BRIEF_REMARK = 2.6
BRIEF_CHARS = 200
# An agent reports when it has done what the prompt asked, and its later findings replace its earlier ones.
ANCHOR_REPORT = 1.4
ANCHOR_LATE = 2.1
# A fact is stated where its words first come up, often in the opening turn, and referred to afterwards.
ANCHOR_FIRST_MENTION = 1.8
ANCHOR_OPENING = 1.2
# "What did I ask" wants the user's words, and so does any "I" in a chat. Where an agent used tools,
# "how did I fix it" may well mean the agent's work.
ANCHOR_OWN_ACCOUNT = 4.3

# --- Meaning
# Counted for the episode's nearest message, and again within each message, where it confirms the words.
MEANING = 1.5
# Cosines of all-MiniLM-L6-v2. Any two texts from one history reach about this.
ORDINARY_COSINE = 0.25
# The larger the history, the nearer its luckiest passage. One that shares no word with the query has to pass
# the shortlist's median by this much, within these bounds.
RELATED_MARGIN = 0.23
RELATED_COSINES = (0.3, 0.42)

# --- Strength: log-odds that the best hit is right, fitted on answerable against foreign questions
PRIOR_ODDS = -2.2
# The share of the query within one message, and how far the hit leads the third best.
COVERAGE = 3.0
LEAD = 3.6
MOST_LEAD = 0.8
FULL_MATCH = 0.8
# The share of the query that occurs nowhere; a name that occurs nowhere; a guessed spelling.
ABSENT = -2.0
ABSENT_NAME = -3.0
GUESSED = -1.2
# By how much its cosine passes that of a typical best hit.
CLOSE_IN_MEANING = 5.0
TYPICAL_COSINE = 0.5
# A hit that lacks a term of so short a query is never strong.
FEW_WORDS = 3
# Below these odds a hit shares only stray words with the query.
STRAY = -3.0

# --- Work done per query
# Postings read to choose candidates, rarest terms first. Commoner terms are then looked up in those alone.
POSTINGS_BUDGET = 12_000
# Past this many turns even rare words have long lists, and the budget grows by this power of the size.
BUDGET_TURNS = 200_000
BUDGET_GROWTH = 0.7
CANDIDATE_EPISODES = 24
# How many messages have their text read: in all, and from one episode.
MESSAGES_READ = 32
MESSAGES_READ_PER_EPISODE = 5
