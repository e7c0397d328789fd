import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** The first few lines of a text, and a button for the rest if there is more. */
export function LongText({ text, class: classes = '' }: { text: string; class?: string }) {
  const element = useRef<HTMLSpanElement>(null);
  const [isOpen, setOpen] = useState(false);
  const [isCut, setCut] = useState(false);
  useLayoutEffect(() => {
    const { scrollHeight = 0, clientHeight = 0 } = element.current ?? {};
    setCut(scrollHeight > clientHeight + 1);
  });
  return (
    <div class={`long-text ${classes}`}>
      <span ref={element} class={isOpen ? '' : 'cut'}>
        {text}
      </span>
      {(isCut || isOpen) && (
        <button class="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? 'Show less' : 'Show all'}
        </button>
      )}
    </div>
  );
}
