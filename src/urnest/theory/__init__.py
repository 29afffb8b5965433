"""The theorems of Ishwaran (1998) and Lee (2001) as things to run. Nothing here knows a model by name."""
