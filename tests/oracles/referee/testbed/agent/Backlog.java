package referee;

import java.lang.reflect.Constructor;
import java.util.Map;
import org.apache.cassandra.batchlog.BatchlogManager;
import org.apache.cassandra.db.ColumnFamilyStore;
import org.apache.cassandra.db.Keyspace;
import org.apache.cassandra.hints.HintsService;
import org.apache.cassandra.metrics.StorageMetrics;
import org.apache.cassandra.net.MessagingService;
import org.apache.cassandra.service.AbstractWriteResponseHandler;
import org.apache.cassandra.service.StorageService;
import org.apache.commons.lang3.reflect.FieldUtils;

/** The work that a node does later: hints, logged batches and index builds. */
final class Backlog {
    /** Runs now what the node's timers run every ten seconds. Returns whether nothing is left to do. */
    static boolean hurry() throws Exception {
        if (hasWritesInFlight())
            return false;
        BatchlogManager.instance.forceBatchlogReplay();
        flushHints();
        Constructor<?> trigger =
            Class.forName("org.apache.cassandra.hints.HintsDispatchTrigger").getDeclaredConstructors()[0];
        trigger.setAccessible(true);
        Object[] parts = {hints("catalog"), hints("writeExecutor"), hints("dispatchExecutor"), hints("isDispatchPaused")};
        ((Runnable) trigger.newInstance(parts)).run();
        return BatchlogManager.instance.countAllBatches() == 0 && !hasWritesInFlight() && !hasHintFiles();
    }

    /** Forgets the hints and batches of a scenario that has ended. */
    static Object discard() throws Exception {
        flushHints();
        HintsService.instance.deleteAllHints();
        if (BatchlogManager.instance.countAllBatches() > 0)
            Keyspace.open("system").getColumnFamilyStore("batches").truncateBlockingWithoutSnapshot();
        return null;
    }

    static boolean indexesAreBuilt() {
        for (ColumnFamilyStore table : ColumnFamilyStore.all())
            if (!table.indexManager.listIndexes().stream().allMatch(table.indexManager::isIndexQueryable))
                return false;
        return true;
    }

    /** A write that a replica has yet to answer may still leave a hint. */
    private static boolean hasWritesInFlight() throws Exception {
        Map<?, ?> waiting = (Map<?, ?>) FieldUtils.readField(MessagingService.instance().callbacks, "callbacks", true);
        for (Object each : waiting.values())
            if (FieldUtils.readField(each, "callback", true) instanceof AbstractWriteResponseHandler)
                return true;
        return StorageMetrics.totalHintsInProgress.getCount() > 0;
    }

    private static void flushHints() {
        HintsService.instance.flushAndFsyncBlockingly(
            StorageService.instance.getTokenMetadata().getEndpointToHostIdMapForReading().values());
    }

    private static boolean hasHintFiles() {
        return Agent.FOLDER.resolve("data/hints").toFile().list((folder, name) -> name.endsWith(".hints")).length > 0;
    }

    private static Object hints(String field) throws IllegalAccessException {
        return FieldUtils.readField(HintsService.instance, field, true);
    }
}
