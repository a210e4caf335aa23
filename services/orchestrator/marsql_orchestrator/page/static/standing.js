// How far an answer can be trusted, in a word and a colour.

import { h } from "./dom.js";
import { percent } from "./words.js";

/** The command line draws the same line. */
const DOUBTFUL_UP_TO = 0.5;

/** What a person said outranks what the model estimates. */
export function standing({ feedback, status, source, confidence }) {
  if (feedback?.correct) return { kind: "sure", label: "Confirmed" };
  if (feedback) return { kind: "wrong", label: feedback.sql ? "Corrected" : "Marked wrong" };
  if (status === "no_answer") return { kind: "none", label: "No answer" };
  if (source === "memory") return { kind: "memory", label: "From memory" };
  if (confidence > DOUBTFUL_UP_TO)
    return { kind: "sure", label: `Confidence ${percent(confidence)}` };
  return { kind: "doubtful", label: `Doubtful, ${percent(confidence)}` };
}

export const badge = ({ kind, label }) => h(`span.badge.${kind}`, label);
