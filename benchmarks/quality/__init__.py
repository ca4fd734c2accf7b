"""How well a judge tells sound procedures from flawed ones, on data that people labelled."""
