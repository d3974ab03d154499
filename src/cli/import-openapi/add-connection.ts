import { isDeepStrictEqual } from 'node:util';
import { isMap, parseDocument, type YAMLMap } from 'yaml';
import { isJsonObject, type JsonObject } from '../../data/json.ts';
import { SourceDocument } from '../../document/source-document.ts';
import { toYaml } from '../../testing/yaml-text.ts';

/**
 * The text of a configuration with one more connection. It only inserts, so comments and layout stay as they are.
 * Undefined if the text has no place where that would change nothing else.
 */
export function addConnection(text: string, name: string, settings: JsonObject): string | undefined {
  const root = parseDocument(text).contents;
  const section = isMap(root) ? root.get('connections', true) : undefined;
  const entry = { [name]: settings };
  const changed = isMap(section)
    ? insert(text, section, entry)
    : insert(text, isMap(root) ? root : undefined, { connections: entry });

  const before = new SourceDocument(text).value ?? {};
  if (!isJsonObject(before)) return undefined;
  const wanted = { ...before, connections: { ...(isJsonObject(before.connections) && before.connections), ...entry } };
  return isDeepStrictEqual(new SourceDocument(changed).value, wanted) ? changed : undefined;
}

function insert(text: string, map: YAMLMap | undefined, entry: JsonObject): string {
  const [start = 0, end = text.length] = map?.range ?? [];
  if (map?.flow) {
    const comma = map.items.length > 0 ? ', ' : '';
    return text.slice(0, start + 1) + JSON.stringify(entry).slice(1, -1) + comma + text.slice(start + 1);
  }
  const indent = / *$/.exec(text.slice(0, start).split('\n').at(-1) ?? '')?.[0] ?? '';
  const lineEnd = text.includes('\r\n') ? '\r\n' : '\n';
  const lines = toYaml(entry).replace(/^(.*)\n/gm, (_, line) => indent + line + lineEnd);
  const head = text.slice(0, end);
  return head + (head === '' || head.endsWith('\n') ? '' : lineEnd) + lines + text.slice(end);
}
