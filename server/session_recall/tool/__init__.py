"""`session_search`: the request, the modes, the reply budget and the hints."""
