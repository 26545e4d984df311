"""The pages for volunteers and admins. They are made on the server, and run no script."""
