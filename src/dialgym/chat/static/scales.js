// How each rating scale is asked for, and how its ratings are shown.

import { counted, element, percent } from "./common.js";

export const SCALES = {
  "yes-no": {
    field: "success",
    options: [
      { rating: true, label: "Yes", key: "y" },
      { rating: false, label: "No", key: "n" },
    ],
    toCaller: "Did you get what you were looking for?",
    toRater: "Did the user get what they were looking for?",
    word: (rating) => (rating ? "yes" : "no"),
    mean: percent,
    estimated: "Estimated success",
    given: "Share of yeses",
    tally: (total, count) => `${total.toLocaleString()} of ${counted(count, "rating")}`,
  },
  stars: {
    field: "stars",
    options: [1, 2, 3, 4, 5].map((rating) => ({ rating, label: `${rating}★`, key: `${rating}` })),
    keys: "keys 1 to 5",
    toCaller: "How well did this chat go?",
    toRater: "How well did it go for the user?",
    word: (rating) => counted(rating, "star"),
    mean: (stars) => stars.toFixed(1),
    estimated: "Estimated stars",
    given: "Mean of stars given",
    tally: (_, count) => `from ${counted(count, "rating")}`,
  },
};

// One button for each rating. `choose` is given the body of a request, and the click.
export function ratingButtons(scale, choose) {
  return scale.options.map(({ rating, label, key }) => {
    const button = element("button", "quiet option", label);
    button.type = "button";
    button.ariaLabel = scale.word(rating);
    Object.assign(button.dataset, { rating, key });
    button.onclick = (event) => choose({ [scale.field]: rating }, event);
    return button;
  });
}

export function markChosen(parent, rating) {
  for (const button of parent.querySelectorAll(".option")) {
    button.ariaPressed = button.dataset.rating === String(rating);
  }
}

export const interval = (scale, { low, high }) => `${scale.mean(low)} to ${scale.mean(high)}`;
