import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { loadConfigOutline } from '../../config/load.ts';
import { formatFindings, formatWarnings } from '../../document/excerpt.ts';
import { readTextFile } from '../../document/read-file.ts';
import type { Route } from '../../engine/plan.ts';
import { StartError } from '../../failure/start-error.ts';
import { listDefinitionFiles } from '../../registry/definition-files.ts';
import { nameProblem } from '../../registry/names.ts';
import { Reviews, type Sources } from '../../registry/reviews.ts';
import { RouteTable } from '../../registry/route-table.ts';
import { createCompiler } from '../../service/create-compiler.ts';
import { loadPlugins } from '../../service/plugins/load-plugins.ts';
import { counted, expandPaths, type NamedFile, nameClashes } from '../definition-paths.ts';
import { configFile, configOption, withConfigAdvice } from '../options.ts';

export function addCommand(program: Command): void {
  program
    .command('check')
    .summary('find the mistakes in definitions')
    .description(
      'Prints every finding as file:line:column. It needs no server, and none of the credentials in the configuration.',
    )
    .argument('<path...>', 'definition files, or folders of them')
    .addOption(configOption())
    .addHelpText('after', '\nExample:\n  api-bridge check workflows/')
    .action(check);
}

async function check(paths: string[], options: { config?: string }): Promise<void> {
  const config = configFile(options.config);
  const { known, limits, plugins, workflows: folder } = loadConfigOutline(config, process.env);
  const compiler = createCompiler(known, limits, await loadPlugins(plugins));
  const files = await expandPaths(paths);
  const served = folder !== undefined && existsSync(folder) ? await listDefinitionFiles(folder) : [];
  const reviews = new Reviews(compiler, fileSources([...served, ...files]));
  const routes = new RouteTable();
  const reports = files.map((file) => checkFile(file, reviews, routes, config));
  const problems = [...nameClashes(files), ...reports.flatMap((report) => report.problems)];
  const warnings = reports.flatMap((report) => report.warnings);
  const found = problems.length === 0 ? 'No findings' : counted(problems.length, 'finding');
  const warned = warnings.length === 0 ? '' : ` ${counted(warnings.length, 'warning')}.`;
  const summary = `${found} in ${counted(files.length, 'file')}.${warned}`;
  process.stdout.write(`${[...problems, ...warnings, summary].join('\n')}\n`);
  if (problems.length > 0) process.exitCode = 1;
}

/** Of two files with one name, the later counts. */
function fileSources(files: readonly NamedFile[]): Sources {
  const paths = new Map(files.map(({ name, path }) => [name, path]));
  return {
    names: () => paths.keys(),
    find(name) {
      const path = paths.get(name);
      try {
        return path === undefined ? undefined : { source: readTextFile(path) };
      } catch {
        // It is reported in its own turn.
        return { source: undefined };
      }
    },
  };
}

/** `routes` holds the files checked so far. */
function checkFile(
  { name, path }: NamedFile,
  reviews: Reviews,
  routes: RouteTable,
  config: string | undefined,
): { problems: string[]; warnings: string[] } {
  const routeClash = (route: Route): string | undefined => {
    const [holder] = routes.holders(route);
    routes.add(path, route);
    return holder && `${holder} has the same route.`;
  };
  try {
    const text = readTextFile(path);
    const { findings, warnings } = reviews.review(text, name, routeClash);
    const problems = withConfigAdvice(findings, config).map((finding) => formatFindings(path, [finding], text));
    const badName = nameProblem(name);
    if (badName) problems.unshift(`${path}: the file's name is the workflow's. ${badName}`);
    return { problems, warnings: warnings.map((warning) => formatWarnings(path, [warning], text)) };
  } catch (error) {
    if (error instanceof StartError) return { problems: [error.message], warnings: [] };
    throw error;
  }
}
