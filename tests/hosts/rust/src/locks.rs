//! Each kind of lock has a holder that keeps it for long, and waiters that say how long they waited.
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{mpsc, Condvar, Mutex, RwLock};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

const ROUNDS: u64 = 6;
const WAITERS: u64 = 3;
const HOLD: Duration = Duration::from_millis(30);

static ROUND_HELD: AtomicU64 = AtomicU64::new(0);
static ARRIVALS: AtomicU64 = AtomicU64::new(0);
static DEPARTURES: AtomicU64 = AtomicU64::new(0);
static WAITED: AtomicU64 = AtomicU64::new(0);

fn await_count(counter: &AtomicU64, least: u64) {
    while counter.load(SeqCst) < least {
        sleep(Duration::from_micros(100));
    }
}

#[inline(never)]
fn holds_long<Guard>(lock: impl Fn() -> Guard, round: u64) {
    let guard = lock();
    ROUND_HELD.store(round, SeqCst);
    await_count(&ARRIVALS, round * WAITERS);
    sleep(HOLD);
    drop(guard);
    await_count(&DEPARTURES, round * WAITERS);
}

#[inline(never)]
fn holds_briefly<Guard>(lock: impl Fn() -> Guard) {
    let began = Instant::now();
    ARRIVALS.fetch_add(1, SeqCst);
    let guard = lock();
    WAITED.fetch_add(began.elapsed().as_nanos() as u64, SeqCst);
    drop(guard);
    DEPARTURES.fetch_add(1, SeqCst);
}

fn contend<A, B>(as_holder: impl Fn() -> A, as_waiter: impl Fn() -> B + Sync) {
    thread::scope(|scope| {
        for _ in 0..WAITERS {
            scope.spawn(|| {
                for round in 1..=ROUNDS {
                    await_count(&ROUND_HELD, round);
                    holds_briefly(&as_waiter);
                }
            });
        }
        for round in 1..=ROUNDS {
            holds_long(&as_holder, round);
        }
    });
    println!("fact waited {}", WAITED.load(SeqCst));
}

/// Waits for news in each way. No two threads are ever busy at once, since starting, waking or ending
/// one of Tokio's does take locks.
fn idles() {
    static STAGE: AtomicU64 = AtomicU64::new(0);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .on_thread_start(|| await_count(&STAGE, 1))
        .enable_time()
        .build()
        .unwrap();
    runtime.spawn(async {
        let (_sender, news) = tokio::sync::oneshot::channel::<()>();
        tokio::time::timeout(HOLD, news).await.unwrap_err();
        STAGE.store(2, SeqCst);
    });
    STAGE.store(1, SeqCst);
    await_count(&STAGE, 2);
    std::mem::forget(runtime);

    let (_sender, news) = mpsc::channel::<()>();
    news.recv_timeout(HOLD).unwrap_err();
    let lot_mutex = parking_lot::Mutex::new(());
    parking_lot::Condvar::new().wait_for(&mut lot_mutex.lock(), HOLD);

    let (mutex, news) = (Mutex::new(()), Condvar::new());
    drop(news.wait_timeout(mutex.lock().unwrap(), HOLD));
    thread::scope(|scope| {
        scope.spawn(|| {
            while STAGE.load(SeqCst) == 2 {
                sleep(HOLD);
                news.notify_all();
            }
        });
        drop(news.wait(mutex.lock().unwrap()));
        STAGE.store(3, SeqCst);
    });
}

pub fn run(scenario: &str) {
    let (mutex, rwlock) = (Mutex::new(()), RwLock::new(()));
    let (lot_mutex, lot_rwlock) = (parking_lot::Mutex::new(()), parking_lot::RwLock::new(()));
    match scenario {
        "mutex" => contend(|| mutex.lock(), || mutex.lock()),
        "readers" => contend(|| rwlock.write(), || rwlock.read()),
        "writers" => contend(|| rwlock.read(), || rwlock.write()),
        "parking_lot_mutex" => contend(|| lot_mutex.lock(), || lot_mutex.lock()),
        "parking_lot_readers" => contend(|| lot_rwlock.write(), || lot_rwlock.read()),
        "parking_lot_writers" => contend(|| lot_rwlock.read(), || lot_rwlock.write()),
        "idles" => idles(),
        _ => panic!("there is no scenario {scenario}"),
    }
}
