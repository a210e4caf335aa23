"""From a file of questions to problems, with a reason for each question that is left out."""
