import type { Command } from 'commander';
import { loadConfigOutline } from '../../config/load.ts';
import { formatFindings } from '../../document/excerpt.ts';
import { readTextFile } from '../../document/read-file.ts';
import type { DefinitionCompiler, Route } from '../../engine/plan.ts';
import { StartError } from '../../failure/start-error.ts';
import { nameProblem } from '../../registry/names.ts';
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
  const { known, limits, plugins } = loadConfigOutline(config, process.env);
  const compiler = createCompiler(known, limits, await loadPlugins(plugins));
  const files = await expandPaths(paths);
  const routes = new RouteTable();
  const problems = [...nameClashes(files), ...files.flatMap((file) => checkFile(file, compiler, routes, config))];
  const summary = `${problems.length === 0 ? 'No findings' : counted(problems.length, 'finding')} in ${counted(files.length, 'file')}.`;
  process.stdout.write(`${[...problems, summary].join('\n')}\n`);
  if (problems.length > 0) process.exitCode = 1;
}

/** `routes` holds the files checked so far. */
function checkFile(
  { name, path }: NamedFile,
  compiler: DefinitionCompiler,
  routes: RouteTable,
  config: string | undefined,
): string[] {
  const routeClash = (route: Route): string | undefined => {
    const [holder] = routes.holders(route);
    routes.add(path, route);
    return holder && `${holder} has the same route.`;
  };
  try {
    const text = readTextFile(path);
    const findings = withConfigAdvice(compiler.compile(text, routeClash).findings, config).map((finding) =>
      formatFindings(path, [finding], text),
    );
    const badName = nameProblem(name);
    return badName ? [`${path}: the file's name is the workflow's. ${badName}`, ...findings] : findings;
  } catch (error) {
    if (error instanceof StartError) return [error.message];
    throw error;
  }
}
