import { type ReactNode, useState } from 'react';
import type { ReportedWrite, WriteReport } from '../../../src/runs/write-report.ts';
import type { RunView } from '../../../src/service/service.ts';
import { runsApi } from '../api/operations.ts';
import { fieldsPlaceholder, JsonField, typedJson, withFields } from '../components/fields.tsx';
import { FormDialog } from '../components/form-dialog.tsx';
import { clockTime, named } from '../components/format.tsx';
import { Icon } from '../components/icon.tsx';
import { toast } from '../components/toast.tsx';
import { announceRunChange } from './attention.ts';
import { CallTarget, Consequences } from './calls.tsx';
import { settleOutlook } from './outlook.ts';
import { writeName } from './wording.ts';

interface Props {
  run: RunView;
  report: WriteReport;
  write: ReportedWrite;
  onClose(): void;
}

const OUTPUT = "The upstream's answer";
const ANSWERS = [
  { happened: true, title: 'It happened', hint: 'The upstream has it.', icon: 'check', tone: 'good' },
  { happened: false, title: 'It did not happen', hint: 'The upstream has no trace of it.', icon: 'close', tone: 'bad' },
] as const;

export function SettleDialog({ run, report, write, onClose }: Props): ReactNode {
  const { step, pass, sentAt, outputFields } = write;
  const isOpenQuestion = write.state === 'uncertain';
  const [happened, setHappened] = useState(isOpenQuestion ? undefined : true);
  const [output, setOutput] = useState('');
  const needsOutput = happened && outputFields !== undefined;

  const settle = async (): Promise<void> => {
    const given = needsOutput ? withFields(typedJson(output, OUTPUT), outputFields, OUTPUT) : undefined;
    await runsApi.settle(run.id, { step, pass, happened: happened === true, output: given });
    toast(`Settled ${writeName(write)}`);
    announceRunChange();
  };

  return (
    <FormDialog
      title={isOpenQuestion ? `Did "${writeName(write)}" take effect?` : `Did you make "${writeName(write)}" by hand?`}
      action="Settle"
      isReady={happened !== undefined}
      onSubmit={settle}
      onClose={onClose}
    >
      <div className="text-block">
        <CallTarget call={write} />
        {sentAt !== undefined && <span className="hint">Sent at {clockTime(sentAt)}</span>}
      </div>
      {isOpenQuestion && (
        <fieldset className="choices" aria-label="What the upstream's records show">
          {ANSWERS.map((answer) => (
            <label key={answer.title} className="choice">
              <input
                type="radio"
                name="happened"
                checked={happened === answer.happened}
                onChange={() => setHappened(answer.happened)}
              />
              <span className="tile" data-tone={answer.tone}>
                <Icon name={answer.icon} />
              </span>
              <strong>{answer.title}</strong>
              <span className="hint">{answer.hint}</span>
            </label>
          ))}
        </fieldset>
      )}
      {needsOutput && (
        <JsonField
          label={OUTPUT}
          hint={`The step's output, as JSON. The workflow reads ${outputFields.length > 0 ? `at least its ${named(outputFields)}` : 'it'}.`}
          placeholder={fieldsPlaceholder(outputFields)}
          required
          rows={3}
          value={output}
          onChange={setOutput}
        />
      )}
      {happened !== undefined && <Consequences outlook={settleOutlook(run, report, write, happened)} />}
    </FormDialog>
  );
}
