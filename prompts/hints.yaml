# Hints, warnings and refusals in replies. A model reads them, so each says what to do next.

# --- Retrieval
empty_archive: "No history is indexed. `session-recall status` shows where it looked; `session-recall add PATH` adds an export."
nothing_passes: "No session passes these filters: widen or drop them."
known_values: "Known values are {values}."
none: "Nothing in the history matches. Try other words once; if that fails too, say that no record was found."
none_filtered: "Nothing matches within these filters. Try without them before saying that no record was found."
none_strict: "Nothing satisfies the query. Quotes and upper-case AND, OR, NOT are strict: try plain words."
stray_words: "These results share only stray words with the query. Try other words once, or say that no record was found."
weak: "The best hit lacks {terms}, so it may be about something else. Check it in guided mode, or try other words, before relying on it."
weak_scattered: "The words occur, but far apart or only loosely related. Check in guided mode before relying on it."
weak_corrected: "Found only after correcting the spelling. Check that this is the word that was meant."
tool_text: 'Tool calls or output match {terms}: repeat with role_filter="user,assistant,tool".'
being_asked: "This prompt was typed moments ago and has no answer yet: it is probably the question being asked now."
just_typed: "typed moments ago and not answered yet"
is_summary: "a compaction summary, not the original turns"
is_attachment: "attached text"
none_in_session: "Nothing in this session matches. Try other words, or search without session_id."
browse_period: "To list that period's conversations, use mode=browse with after={after} and before={before}."
browse_ignores: "Browse ignores query and session_id; leave out mode to search or read."
only_unlisted: "Only cron, subagent or tool-launched sessions, or this live one, pass. Set source to cron, subagent or tool to list those."
past_end: "Nothing is left at this offset."
indexing: "{share:.0%} of the transcripts that changed are indexed, newest first; older matches may be missing"
semantic_coverage: "search by meaning covers {percent}% of the messages, newest first"

# --- Summary
weak_recap: "Weak match: this conversation may not be about the query."
episode_recap: "Covers only episode {episode} of a long session."
no_recap: "Retrieval found nothing relevant, so no LLM was called."
recap_without_query: "The session holds nothing of the query. Leave the query out to recap it anyway."
off_topic: "The model found that this conversation does not cover the query."

# --- Guided
rebound: "Message {message} belongs to {actual}, a relative of {named}; showing it there."
read_as_one: "This session continues {first}, so the conversation is read from there."
window_lacks_query: "This window holds nothing of the query. Repeat with session_id and query but no around_message_id to anchor on the best match."
session_lacks_query: "No match to anchor on; showing the session's start."
overlap: "Messages shown in another window are not repeated."
past_message_end: "The offset is past the end of this message, which has {chars} characters."

# --- The budget
context_cut: "Context was left out to fit max_chars; guided mode has it."
results_cut: "Results were cut to fit max_chars; offset={offset} has the rest."
details_cut: "Cut to fit max_chars; raise it for more."
texts_cut: "Messages marked truncated were cut to fit max_chars. To read one, give its id as around_message_id with window=0 and its next_offset (or 0) as offset."
window_narrowed: "The window was narrowed to {window} to fit max_chars; anchor on its first or last message to read on."
bookends_cut: "Bookends were left out."
anchors_cut: "The last {count} anchors did not fit max_chars; ask for them again."
more_messages: "The session goes on: repeat with offset={offset}."
recaps_cut: "Cut to fit max_chars; ask again with a larger one for the whole recaps."
summary_cut: "… [cut]"

# --- A caller's mistakes
budget_too_small: "max_chars={budget} cannot hold this reply: raise it."
fast_needs_query: "Fast mode needs a query; to read the session, leave out mode or use mode=guided."
guided_needs_anchor: "Guided mode needs anchors, a session_id or a query; mode=browse lists recent sessions."
offset_too_deep: "offset is at most {most} in a search: narrow the query or add filters."
empty_anchor: "An anchor needs a session_id, an around_message_id, or both."
all_anchors_failed: "The other anchors failed too."
unknown_session: "No session has the id '{session}'; take session_id from a search or from browse."
ambiguous_session: "'{session}' starts several session ids, such as {one} and {other}; give more of it."
unknown_message: "No message has the id {message}; use a match_message_id, or an id from a window, not a position."
message_elsewhere: "Message {message} is not in session {named}; use an id from that session, not a position."
no_message_passes: "No message of this session passes after, before and role_filter: widen or drop them."
bad_date: "cannot read the date '{text}': use 2026-03-14, 2026-03-14T09:30, 7d, 12h or yesterday"
dates_reversed: "`after` must be earlier than `before`; for one day, give that day and the next."
bad_json: "looks like JSON but is not valid"
bad_anchors: '`anchors` is a list of at most {most} of {{"session_id": "…", "around_message_id": 123}}'
misspelt_argument: "unknown argument `{name}`: did you mean `{likely}`?"
unknown_argument: "unknown argument `{name}`: the arguments are {known}"
query_too_long: "The query has {chars} characters and the limit is {most}: send the key words."
query_has_no_word: "The query has no word to search for; give some words, or use mode=browse."
too_many_terms: "A query with operators or quotes may have {most} terms; use fewer."
nested_too_deep: "The query nests more than {most} parentheses; flatten it."
nothing_before_not: "NOT needs something to keep on its left, as in `cache NOT stale`; quote it to search for the word."

# --- Status
long_sessions: "These sessions have run for days. Ending a session when its task ends gives each topic its own title and bookends, so that recall finds it sooner, and spares the agent compacting away what was said."
