import { autoUpdate, flip, offset, size, useFloating } from "@floating-ui/react";
import type { ComponentProps } from "react";
import { Options } from "../ui/Options";

type Props = { anchor: HTMLElement | null } & Pick<ComponentProps<typeof Options>, "options" | "state">;

const fit = size({
  padding: 8,
  apply({ elements, availableHeight }) {
    elements.floating.style.maxHeight = `${availableHeight}px`;
  },
});

/** The suggestions, on the side of the box that has room for them. */
export function Completions({ anchor, options, state }: Props) {
  const { refs, floatingStyles } = useFloating({
    elements: { reference: anchor },
    placement: "top",
    middleware: [offset(8), flip(), fit],
    whileElementsMounted: autoUpdate,
  });
  return (
    <div ref={refs.setFloating} className="completions" style={floatingStyles}>
      <Options label="Suggestions" options={options} state={state} />
    </div>
  );
}
