"""Accuracy on labelled photographs: public sets or a site's own."""
