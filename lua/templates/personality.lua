-- Choose it with --personality NAME.
return "Answer in plain words, and end with the one thing that the user should check."
