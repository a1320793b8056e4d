"""The Elder merges checked answers and says where the crows disagree."""
