import type { JsonObject } from '../data/json.ts';
import { NOT_XML_CHARACTER } from '../data/xml/names.ts';
import { writeXml } from '../data/xml/write.ts';
import { counted } from './definition-paths.ts';
import type { CaseResult } from './workflow-tests.ts';

export interface FileResult {
  path: string;
  cases: CaseResult[];
  /** Why it could not be run, or not to its end. */
  problem?: string;
}

/** Each gives the text to print: when a file has been run, and when all have. */
export interface Reporter {
  file(result: FileResult): string;
  end(results: readonly FileResult[]): string;
}

export function tally(results: readonly FileResult[]): { passed: number; failed: number; unusable: number } {
  const cases = results.flatMap((result) => result.cases);
  const failed = cases.filter(({ complaints }) => complaints.length > 0).length;
  return { passed: cases.length - failed, failed, unusable: results.filter(({ problem }) => problem).length };
}

const text: Reporter = {
  file({ path, cases, problem }) {
    const lines = cases.flatMap(({ name, complaints }) => [
      `  ${complaints.length === 0 ? '✓' : '✗'} ${name}`,
      ...complaints.map((complaint) => complaint.replace(/^/gm, '      ')),
    ]);
    return `${[path, ...lines, ...(problem ? [problem.replace(/^/gm, '  ')] : [])].join('\n')}\n`;
  },
  end(results) {
    const { passed, failed, unusable } = tally(results);
    return `\n${passed} passed, ${failed} failed${unusable > 0 ? `, ${counted(unusable, 'file')} could not be run` : ''}.\n`;
  },
};

const junit: Reporter = {
  file: () => '',
  end: (results) => `${writeXml({ testsuites: { ...totals(results), testsuite: results.map(testSuite) } })}\n`,
};

export const reporters = { text, junit };

function testSuite(result: FileResult): JsonObject {
  const path = xmlText(result.path);
  const testcase = result.cases.map(
    ({ name, complaints, seconds }): JsonObject => ({
      '@name': xmlText(name),
      '@classname': path,
      '@file': path,
      '@time': seconds.toFixed(3),
      ...(complaints.length > 0 && { failure: explanation(complaints.join('\n')) }),
    }),
  );
  // CI systems list cases only, so a file that cannot be run must appear as one.
  if (result.problem)
    testcase.push({ '@name': path, '@classname': path, '@file': path, error: explanation(result.problem) });
  return { '@name': path, ...totals([result]), testcase };
}

function totals(results: readonly FileResult[]): JsonObject {
  const { passed, failed, unusable } = tally(results);
  const seconds = results.flatMap(({ cases }) => cases).reduce((sum, each) => sum + each.seconds, 0);
  return {
    '@tests': passed + failed + unusable,
    '@failures': failed,
    '@errors': unusable,
    '@time': seconds.toFixed(3),
  };
}

function explanation(whole: string): JsonObject {
  return { '@message': xmlText(whole.split('\n', 1).join()), '#text': xmlText(whole) };
}

/** XML has no way to hold most control characters, even escaped. */
function xmlText(given: string): string {
  return given.replace(new RegExp(NOT_XML_CHARACTER, 'gu'), '\uFFFD');
}
