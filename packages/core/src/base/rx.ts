// The same classes as in rxjs's index, which would also load some 200 modules at every start.
export { Observable } from 'rxjs/internal/Observable';
export { retry } from 'rxjs/internal/operators/retry';
export { Subject } from 'rxjs/internal/Subject';
