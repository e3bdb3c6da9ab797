"""The page where people search and read their history, and the guard around everything served over HTTP."""
