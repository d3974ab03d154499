import type { Command } from 'commander';

/** Commander would keep the last of several values for an option without a word. */
export function refuseRepeatedOptions(command: Command): void {
  for (const option of command.options.filter(({ variadic }) => !variadic)) {
    let earlier: string | undefined;
    command.on(`option:${option.name()}`, (value: string | undefined) => {
      if (earlier !== undefined && value !== earlier) {
        command.error(`error: option '${option.flags}' takes one value, but was given more than once`);
      }
      earlier = value;
    });
  }
  for (const subcommand of command.commands) refuseRepeatedOptions(subcommand);
}
