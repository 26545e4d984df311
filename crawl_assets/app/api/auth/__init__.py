"""Who may do what: users, tokens and sign-in."""
