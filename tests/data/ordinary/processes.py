# multiprocessing's pools, queues, locks and shared values.
import concurrent.futures
import multiprocessing as mp


def add(total, lock, queue):
    for _ in range(50):
        with lock:
            total.value += 1
    queue.put("done")


if __name__ == "__main__":
    total, lock, queue = mp.Value("i", 0), mp.Lock(), mp.Queue()
    workers = [mp.Process(target=add, args=(total, lock, queue)) for _ in range(3)]
    for worker in workers:
        worker.start()
    print([queue.get() for _ in workers], [worker.join() for worker in workers], total.value)
    with mp.Pool() as pool:
        print(pool.map(abs, [-1, -2]))
    with concurrent.futures.ProcessPoolExecutor() as pool:
        print(list(pool.map(abs, [-3])))
    print(len([mp.Lock().acquire() for _ in range(300)]))
