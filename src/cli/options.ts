import { existsSync } from 'node:fs';
import { InvalidArgumentError, Option } from 'commander';
import type { Finding } from '../document/finding.ts';

export const DEFAULT_CONFIG = 'bridge.yaml';

export function configOption(): Option {
  return new Option('-c, --config <file>', `the configuration (default: ${DEFAULT_CONFIG}, if there is one)`);
}

/** The file that `--config` names, or the default one if it exists. */
export function configFile(given: string | undefined): string | undefined {
  return given ?? (existsSync(DEFAULT_CONFIG) ? DEFAULT_CONFIG : undefined);
}

/** With no configuration, the cure for an unknown connection or broker is not to add it but to find the file. */
export function withConfigAdvice(findings: readonly Finding[], file: string | undefined): readonly Finding[] {
  if (file !== undefined) return findings;
  const advice = `No configuration was read: this folder has no ${DEFAULT_CONFIG}, and --config names no other.`;
  return findings.map((finding) =>
    finding.code === 'unknown_connection' || finding.code === 'unknown_broker'
      ? { ...finding, message: `${finding.message} ${advice}` }
      : finding,
  );
}

export function dataOption(description: string): Option {
  return new Option('--data <folder>', description).default('./bridge-data');
}

export function hostOption(): Option {
  return new Option('--host <address>', 'the address to listen on; 0.0.0.0 for all').default('127.0.0.1');
}

export function portOption(flag: string, description: string, defaultPort: number): Option {
  return new Option(`${flag} <port>`, `${description}; 0 picks a free one`).default(defaultPort).argParser((text) => {
    if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
    throw new InvalidArgumentError('A port is a number from 0 to 65535.');
  });
}
