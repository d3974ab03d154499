import type { Finding } from '../document/finding.ts';
import { Failure } from '../failure/failure.ts';

export function invalidDefinition(findings: readonly Finding[], warnings: readonly Finding[] = []): Failure {
  const count = findings.length === 1 ? '1 finding' : `${findings.length} findings`;
  return new Failure('invalid_definition', `The definition has ${count}.`, {
    members: { findings, ...(warnings.length > 0 && { warnings }) },
  });
}
