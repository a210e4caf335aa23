// How far an answer can be trusted, in a word and a colour.

import { h } from "./dom.js";
import { percent } from "./words.js";

/** The command line draws the same line. */
const DOUBTFUL_UP_TO = 0.5;

/** What a person said outranks what the model estimates. */
export function standing({ own, feedback, status, source, confidence, reason, why, warnings }) {
  if (!own && status === "answered") return { kind: "memory", label: "Shared with you" };
  if (feedback?.correct) return { kind: "sure", label: "Confirmed" };
  if (feedback) return { kind: "wrong", label: feedback.sql ? "Corrected" : "Marked wrong" };
  if (own && reason?.code === "ambiguous") return { kind: "asks", label: "A question for you" };
  if (status === "no_answer") return { kind: "none", label: "No answer" };
  if (source === "memory") return { kind: "memory", label: "From memory" };
  if (why?.code === "chosen") return { kind: "memory", label: "Your choice" };
  if (warnings.some(({ code }) => code === "split"))
    return { kind: "doubtful", label: `Split, ${percent(confidence)}` };
  if (confidence > DOUBTFUL_UP_TO)
    return { kind: "sure", label: `Confidence ${percent(confidence)}` };
  return { kind: "doubtful", label: `Doubtful, ${percent(confidence)}` };
}

export const badge = ({ kind, label }) => h(`span.badge.${kind}`, label);
