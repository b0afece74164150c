import { type KeyboardEvent, type ReactNode, useId, useState } from "react";
import { isComposing } from "../lib/browser";

export interface Option {
  key: string;
  content: ReactNode;
  choose(): void;
}

/** A list that a text field steers while it keeps the focus. With `columns` it is a grid. */
export function useOptions(options: readonly Pick<Option, "key" | "choose">[], columns = 1) {
  const id = useId();
  const [activeKey, setActiveKey] = useState<string>();
  const active = Math.max(
    0,
    options.findIndex(({ key }) => key === activeKey),
  );
  const steps: Record<string, number> = {
    ArrowDown: columns,
    ArrowUp: -columns,
    ...(columns > 1 && { ArrowRight: 1, ArrowLeft: -1 }),
  };

  /** Reports whether it took the key. */
  function onKeyDown(event: KeyboardEvent): boolean {
    if (!options.length || isComposing(event) || event.altKey) return false;
    const step = steps[event.key];
    if (step) {
      const next = (active + (step % options.length) + options.length) % options.length;
      setActiveKey(options[next]?.key);
      document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter") options[active]?.choose();
    else return false;
    event.preventDefault();
    return true;
  }

  const fieldProps = options.length
    ? { "aria-controls": id, "aria-activedescendant": `${id}-${active}` }
    : {};
  return { id, active, setActiveKey, onKeyDown, fieldProps };
}

interface Props {
  label: string;
  options: readonly (Option & { label?: string })[];
  state: ReturnType<typeof useOptions>;
  className?: string;
}

export function Options({ label, options, state, className = "options" }: Props) {
  if (!options.length) return null;
  return (
    <div id={state.id} className={className} role="listbox" aria-label={label}>
      {options.map((option, index) => (
        <button
          key={option.key}
          id={`${state.id}-${index}`}
          type="button"
          role="option"
          tabIndex={-1}
          aria-label={option.label}
          aria-selected={index === state.active}
          onMouseDown={(event) => event.preventDefault()}
          onMouseMove={() => state.setActiveKey(option.key)}
          onClick={option.choose}
        >
          {option.content}
        </button>
      ))}
    </div>
  );
}
