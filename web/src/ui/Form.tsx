import { type ComponentProps, type ReactNode, type SubmitEvent, useState } from "react";
import { explain } from "../lib/text";

interface Props {
  submitLabel: string;
  /** What it throws is shown in the form. */
  onSubmit(fields: Record<string, string>): unknown;
  onCancel?(): void;
  danger?: boolean;
  children?: ReactNode;
}

export function Form({ submitLabel, onSubmit, onCancel, danger, children }: Props) {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState("");

  async function submit(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    setProblem("");
    try {
      await onSubmit(Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>);
    } catch (error) {
      setProblem(explain(error));
    }
    setBusy(false);
  }

  return (
    <form className="form" onSubmit={submit}>
      {children}
      {problem && (
        <p className="form-problem" role="alert">
          {problem}
        </p>
      )}
      <div className="form-buttons">
        {onCancel && (
          <button type="button" className="button" onClick={onCancel}>
            Cancel
          </button>
        )}
        <button type="submit" className={danger ? "button danger" : "button primary"} aria-disabled={busy}>
          {submitLabel}
        </button>
      </div>
    </form>
  );
}

export function Field({ label, ...input }: { label: string } & ComponentProps<"input">) {
  return (
    <label className="field">
      {label}
      <input className="input" dir="auto" autoComplete="off" autoCapitalize="off" required {...input} />
    </label>
  );
}
