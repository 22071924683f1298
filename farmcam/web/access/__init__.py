"""Who may come in: the password, API tokens, sessions, and the guard that every request passes."""
