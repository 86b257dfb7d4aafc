"""The rules that make an assessment: from photographs and priors, and then from a reader's corrections."""
