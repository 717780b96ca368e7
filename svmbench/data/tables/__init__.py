"""Tables: their dialect and header, what each column is for, and the features that they give."""
