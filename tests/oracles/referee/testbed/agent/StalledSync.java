package referee;

import java.util.concurrent.CountDownLatch;
import org.apache.cassandra.db.commitlog.CommitLog;
import org.apache.commons.lang3.reflect.FieldUtils;

/** Stalls the commit log's syncs, by holding the lock that they take on the active segment. */
final class StalledSync {
    private static volatile CountDownLatch ended = new CountDownLatch(0);

    static Object begin() throws Exception {
        Object segment = FieldUtils.readField(CommitLog.instance.segmentManager, "allocatingFrom", true);
        CountDownLatch begun = new CountDownLatch(1);
        ended = new CountDownLatch(1);
        Agent.inBackground(() -> {
            synchronized (segment) {
                begun.countDown();
                try {
                    ended.await();
                } catch (InterruptedException error) {
                    Thread.currentThread().interrupt();
                }
            }
        });
        begun.await();
        return null;
    }

    static Object end() {
        ended.countDown();
        return null;
    }
}
