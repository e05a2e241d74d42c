import { expect, onTestFinished, test, vi } from 'vitest';
import { Slots } from '../../src/engine/worker/slots.ts';

function fullAndBooked() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [onFree, wake] = [vi.fn(), vi.fn()];
  const slots = new Slots(4, onFree);
  slots.take(4);
  slots.book(wake, 50);
  return { slots, onFree, wake };
}

test('slots that come free go to the lease that booked them, until it has no more use for them', () => {
  const { slots, onFree, wake } = fullAndBooked();
  slots.give(3);
  expect(wake).toHaveBeenCalledOnce();
  expect(slots.unbooked).toBe(0);
  expect(slots.take(2)).toBe(2);
  onFree.mockClear();
  slots.unbook(wake);
  expect(slots.unbooked).toBe(1);
  expect(onFree).toHaveBeenCalledOnce();
});

test('the booking of a lease that is stuck runs out', () => {
  const { slots, onFree } = fullAndBooked();
  slots.give(3);
  vi.advanceTimersByTime(49);
  expect(slots.unbooked).toBe(0);
  onFree.mockClear();
  vi.advanceTimersByTime(1);
  expect(onFree).toHaveBeenCalledOnce();
  expect(slots.unbooked).toBe(3);
});
