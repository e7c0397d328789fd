import type { Figures } from '../protocol.ts';

/** The runs of one side. A figure that no run gave is NaN, which meets no target. */
export class Series {
  readonly side: string;
  readonly #runs: Figures[] = [];

  constructor(side: string) {
    this.side = side;
  }

  add(figures: Figures): void {
    this.#runs.push(figures);
  }

  median(figure: string): number {
    const sorted = this.#sorted(figure);
    const middle = (sorted.length - 1) / 2;
    return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
  }

  min(figure: string): number {
    return this.#sorted(figure).at(0) ?? NaN;
  }

  max(figure: string): number {
    return this.#sorted(figure).at(-1) ?? NaN;
  }

  /** The median of a figure, as a multiple of another side's. */
  ratio(figure: string, other: Series): number {
    return this.median(figure) / other.median(figure);
  }

  #sorted(figure: string): number[] {
    return this.#runs.flatMap((run) => run[figure] ?? []).sort((a, b) => a - b);
  }
}
