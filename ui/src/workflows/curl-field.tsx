import type { ReactNode } from 'react';
import { messageOf } from '../api/client.ts';
import { Button } from '../components/button.tsx';
import { copyText } from '../components/export-text.ts';
import { Notice } from '../components/states.tsx';
import { type CurlImport, importCurl } from './curl-import.ts';
import type { Candidate } from './curl-secrets.ts';

interface Props {
  command: string;
  workflow: string;
  choices: Record<string, boolean>;
  onChange(command: string): void;
  onChoices(choices: Record<string, boolean>): void;
}

export function CurlField(props: Props): ReactNode {
  const { command, onChange, onChoices } = props;
  const change = (typed: string): void => {
    onChange(typed);
    // What was fit to keep in one command may be a credential in the next.
    onChoices({});
  };
  return (
    <>
      <textarea
        aria-label="curl command"
        className="mono"
        rows={5}
        required
        spellCheck={false}
        placeholder="curl https://api.example.com/orders -H 'Accept: application/json'"
        value={command}
        onChange={(event) => change(event.target.value)}
      />
      {command.trim() && <Preview {...props} />}
    </>
  );
}

function Preview({ command, workflow, choices, onChoices }: Props): ReactNode {
  let imported: CurlImport;
  try {
    imported = importCurl(command, workflow, choices);
  } catch (error) {
    return <Notice tone="warning">{messageOf(error)}</Notice>;
  }
  const { candidates, source } = imported;
  return (
    <>
      {candidates.some(({ isSecret }) => isSecret) && (
        <Notice tone="warning">
          <strong>Credentials were left out.</strong> Add the ticked ones under <code>secrets</code> in the
          configuration, or give the step a connection. Untick a value that is no secret.
        </Notice>
      )}
      {candidates.map((candidate) => (
        <CredentialChoice
          key={candidate.id}
          candidate={candidate}
          onChange={(isSecret) => onChoices({ ...choices, [candidate.id]: isSecret })}
        />
      ))}
      <pre className="text-block">{source}</pre>
      <p className="hint">
        Viewers can read definitions, and every version is kept. Check that no secret is left above.
      </p>
    </>
  );
}

function CredentialChoice({
  candidate,
  onChange,
}: {
  candidate: Candidate;
  onChange(isSecret: boolean): void;
}): ReactNode {
  const { name, field, value, isSecret } = candidate;
  return (
    <div className="row credential">
      <label className="row spacer">
        <input type="checkbox" checked={isSecret} onChange={(event) => onChange(event.target.checked)} />
        <strong>{field}</strong>
        {isSecret ? (
          <code className="truncate">secrets.{name}</code>
        ) : (
          <span className="hint">stays in the definition</span>
        )}
      </label>
      {isSecret && value !== undefined && (
        <Button
          icon="copy"
          label={`Copy the value of ${name}`}
          onClick={() => copyText(value, 'what the secret must hold')}
        />
      )}
    </div>
  );
}
