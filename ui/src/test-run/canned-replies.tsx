import type { ReactNode } from 'react';
import { isJsonObject, type Json, type JsonObject } from '../../../src/data/json.ts';
import { SourceDocument } from '../../../src/document/source-document.ts';
import type { TestRun } from '../../../src/service/service.ts';
import { toYaml } from '../../../src/testing/yaml-text.ts';
import { CodeEditor } from '../code/code-editor.tsx';
import { documentMode } from '../code/modes.ts';
import { Button } from '../components/button.tsx';
import { Dialog } from '../components/dialog.tsx';
import { valueAt } from '../definition/paths.ts';

const EXAMPLE = `upstreams:
  # - request: { method: GET, url: /customers/7 }
  #   response: { status: 200, body: { id: 7, name: Ada } }
`;

function without(entry: Json | undefined, ...keys: string[]): JsonObject {
  return Object.fromEntries(Object.entries(isJsonObject(entry) ? entry : {}).filter(([key]) => !keys.includes(key)));
}

/** The answers that a run got, as text to edit. They are not tied to what was sent, since that is being worked on. */
export function repliesOf(run: TestRun | undefined): string {
  const recorded = run && valueAt(new SourceDocument(run.testFile).value, ['cases', 0]);
  const listAt = (key: string): Json[] => [valueAt(recorded, [key]) ?? []].flat();
  const upstreams = listAt('upstreams').map((entry) => ({
    ...without(entry),
    request: without(valueAt(entry, ['request']), 'headers', 'body'),
  }));
  const tasks = listAt('tasks').map((entry) => without(entry, 'input'));
  return upstreams.length + tasks.length === 0 ? EXAMPLE : toYaml({ upstreams, ...(tasks.length > 0 && { tasks }) });
}

export function readReplies(text: string): JsonObject {
  const { value, syntaxFindings } = new SourceDocument(text);
  const [mistake] = syntaxFindings;
  if (mistake) throw new Error(`Line ${mistake.line} of the canned replies: ${mistake.message}`);
  if (value !== null && !isJsonObject(value)) throw new Error('The canned replies must start with "upstreams:".');
  // Without a list, even an empty one, the run would be real.
  return { ...value, upstreams: value?.upstreams ?? [] };
}

interface Props {
  text: string;
  lastRun: TestRun | undefined;
  onChange(text: string): void;
  onClose(): void;
}

export function RepliesDialog({ text, lastRun, onChange, onClose }: Props): ReactNode {
  const actions = (
    <>
      <Button disabled={!lastRun} onClick={() => onChange(repliesOf(lastRun))}>
        Take from the last run
      </Button>
      <Button tone="primary" onClick={onClose}>
        Done
      </Button>
    </>
  );
  return (
    <Dialog title="Canned replies" wide actions={actions} onClose={onClose}>
      <p className="hint">
        The same lists as in a test file: upstreams, tasks, starts, publishes, signals, plugins and state. A call that
        no entry matches fails its step.
      </p>
      <div className="card pane replies">
        <CodeEditor
          label="Canned replies"
          className="document"
          value={text}
          hasFocus
          extensions={() => documentMode('yaml')}
          onChange={onChange}
        />
      </div>
    </Dialog>
  );
}
