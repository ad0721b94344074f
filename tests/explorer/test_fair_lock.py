import threading

from reasoner.explorer.locking import FairLock


def test_a_waiting_thread_acquires_the_lock_only_when_the_holder_yields():
    lock, acquired = FairLock(), threading.Event()

    def acquire_once():
        with lock.acquire_lock():
            acquired.set()

    with lock.acquire_lock():
        threading.Thread(target=acquire_once).start()
        assert not acquired.wait(0.05)
        for _ in range(600):
            lock.yield_lock()
            if acquired.wait(0.05):
                break
        assert acquired.is_set()
