"""The herd as its manager sees it: who is in it, who came, and who needs a look."""
