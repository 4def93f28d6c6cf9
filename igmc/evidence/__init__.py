"""What a model predicts from: its ratings and their ids, titles and features."""
