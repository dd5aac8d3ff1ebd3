const optionsOf = (element) => (element.option_groups ?? [element]).flatMap((group) => group.options);

function pick(element, wanted) {
  const label = { true: "Yes", false: "No" }[wanted] ?? wanted;
  const option = optionsOf(element).find(({ text }) => [wanted, label].includes(text.text));
  if (!option) throw new Error(`The form has no option "${wanted}"`);
  return option;
}

/** An input's state after someone entered `value` or, without one, left it as it was. */
function stateOf(element, value) {
  const given = value !== undefined;
  switch (element.type) {
    case "static_select":
      return { selected_option: given ? pick(element, value) : (element.initial_option ?? null) };
    case "multi_static_select":
      return { selected_options: given ? value.map((one) => pick(element, one)) : (element.initial_options ?? []) };
    case "datepicker":
      return { selected_date: value ?? element.initial_date ?? null };
    case "datetimepicker":
      return { selected_date_time: given ? Date.parse(value) / 1000 : (element.initial_date_time ?? null) };
    default:
      return { value: (value ?? element.initial_value) || null };
  }
}

/** Fills in a modal by label. `missing` lists the required fields that Slack's client would not let pass. */
export function fillIn(view, entered) {
  const inputs = view.blocks.filter((block) => block.type === "input");
  const unknown = Object.keys(entered).find((label) => !inputs.some((input) => input.label.text === label));
  if (unknown) throw new Error(`The form has no field "${unknown}"`);
  const values = {};
  const missing = [];
  for (const { block_id, label, element, optional } of inputs) {
    const state = stateOf(element, entered[label.text]);
    const [value] = Object.values(state);
    if (!optional && (value === null || value.length === 0)) missing.push(`${label.text} is required.`);
    values[block_id] = { [element.action_id]: { type: element.type, ...state } };
  }
  return { values, missing };
}
