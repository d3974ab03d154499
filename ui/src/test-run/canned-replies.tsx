import type { ReactNode } from 'react';
import { CodeEditor } from '../code/code-editor.tsx';
import { documentMode } from '../code/modes.ts';
import { Button } from '../components/button.tsx';
import { confirm } from '../components/confirm.tsx';
import { Dialog } from '../components/dialog.tsx';
import { repliesIn, type TestBench } from './test-bench.ts';

export function RepliesDialog({ bench: { state, update }, onClose }: { bench: TestBench; onClose(): void }): ReactNode {
  const takeRecording = async (): Promise<void> => {
    const question = {
      title: 'Drop your edits to the replies?',
      body: 'Those of the real runs take their place.',
      action: 'Drop them',
    };
    if (await confirm(question)) update({ edited: undefined, isBehind: false });
  };
  const actions = (
    <>
      <Button disabled={state.recorded === undefined || state.edited === undefined} onClick={takeRecording}>
        Take from the last real run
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
          value={repliesIn(state)}
          hasFocus
          extensions={() => documentMode('yaml')}
          onChange={(edited) => update({ edited })}
        />
      </div>
    </Dialog>
  );
}
