"""Meta-analysis in which a study is published with an unknown chance that rises with its significance."""
