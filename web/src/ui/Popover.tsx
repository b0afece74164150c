import {
  autoUpdate,
  FloatingFocusManager,
  FloatingPortal,
  flip,
  offset,
  type Placement,
  shift,
  useClick,
  useDismiss,
  useFloating,
  useInteractions,
  useRole,
} from "@floating-ui/react";
import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { hasTouchKeyboard } from "../lib/browser";

interface Props {
  label: string;
  placement: Placement;
  open: boolean;
  onOpenChange(open: boolean): void;
  /** Renders the button that opens it, with these props. */
  trigger(props: ComponentProps<"button">): ReactNode;
  children: ReactNode;
}

export function Popover({ label, placement, open, onOpenChange, trigger, children }: Props) {
  const { refs, floatingStyles, context } = useFloating({
    open,
    onOpenChange,
    placement,
    strategy: "fixed",
    middleware: [offset(8), flip(), shift({ padding: 8, crossAxis: true })],
    whileElementsMounted: autoUpdate,
  });
  const { getReferenceProps, getFloatingProps } = useInteractions([
    useClick(context),
    useDismiss(context),
    useRole(context),
  ]);
  return (
    <>
      {trigger({ ref: refs.setReference, ...getReferenceProps() })}
      {open && (
        <FloatingPortal>
          <FloatingFocusManager context={context} initialFocus={hasTouchKeyboard() ? refs.floating : 0}>
            <section
              ref={refs.setFloating}
              className="popover"
              style={floatingStyles}
              aria-label={label}
              {...getFloatingProps()}
            >
              {children}
            </section>
          </FloatingFocusManager>
        </FloatingPortal>
      )}
    </>
  );
}

type ItemProps = { icon: LucideIcon; danger?: boolean } & ComponentProps<"button">;

export function MenuItem({ icon: Icon, danger, children, ...button }: ItemProps) {
  return (
    <button type="button" className="menu-item" data-danger={danger} {...button}>
      <Icon size={16} />
      {children}
    </button>
  );
}
