/** Names stand in URLs, headers, metric labels and routing keys, so they keep to what all of those take as it is. */
const VALID_NAME = /^\w[\w.-]{0,127}$/;

/** Why a workflow cannot have this name, if it cannot. */
export function nameProblem(name: string): string | undefined {
  if (VALID_NAME.test(name)) return undefined;
  return `A workflow's name has 1 to 128 of the characters A-Z, a-z, 0-9, "_", "-" and ".", and does not start with "-" or ".".`;
}
