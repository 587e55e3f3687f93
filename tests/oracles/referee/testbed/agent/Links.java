package referee;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.apache.cassandra.locator.InetAddressAndPort;
import org.apache.cassandra.net.Message;
import org.apache.cassandra.net.MessagingService;

/** Loses, repeats, delays and holds the messages that this node sends, by the rules in links.json. */
final class Links {
    /** `labels` is a regular expression for a Subject's label, and `targets` are addresses. */
    record Rule(
        int id, List<String> targets, String labels, String table,
        double loss, double duplicate, long delayMs, boolean hold, int skip, int next) {}

    private static final ScheduledExecutorService LATER = Executors.newSingleThreadScheduledExecutor();
    private static final ThreadLocal<Boolean> HAS_PASSED = ThreadLocal.withInitial(() -> false);
    private static final Map<Integer, Queue<Runnable>> WAITING = new HashMap<>(); // By the id of a standing rule.
    private static volatile List<Rule> rules = List.of();

    static void install() throws IOException {
        reload();
        MessagingService.instance().inboundSink.add(Subject::received);
        MessagingService.instance().outboundSink.add(Links::goesNow);
    }

    /** Reads the rules again. A rule that has gone sends on the messages that it kept waiting. */
    static synchronized Object reload() throws IOException {
        File file = Agent.FOLDER.resolve("links.json").toFile();
        rules = file.exists() ? List.of(Agent.JSON.readValue(file, Rule[].class)) : List.of();
        Map<Integer, Queue<Runnable>> ended = new HashMap<>(WAITING);
        for (Rule rule : rules) {
            ended.remove(rule.id);
            WAITING.putIfAbsent(rule.id, new ArrayDeque<>());
        }
        WAITING.keySet().removeAll(ended.keySet());
        for (Queue<Runnable> queue : ended.values())
            while (!queue.isEmpty())
                queue.remove().run();
        return null;
    }

    private static boolean goesNow(Message<?> message, InetAddressAndPort to) {
        if (rules.isEmpty() || HAS_PASSED.get())
            return true;
        return !intercept(Subject.sent(message, to), to, () -> {
            HAS_PASSED.set(true);
            try {
                MessagingService.instance().send(message, to);
            } finally {
                HAS_PASSED.set(false);
            }
        }, () -> {});
    }

    /** Returns whether a rule takes the message. If so, `deliver` runs for each copy that passes, or else `lose`. */
    static synchronized boolean intercept(Subject subject, InetAddressAndPort to, Runnable deliver, Runnable lose) {
        String target = to.getHostAddress(false);
        List<Rule> acting = new ArrayList<>();
        for (Rule rule : rules)
            if (isAimedAt(rule, subject, target) && isDue(rule, target))
                acting.add(rule);
        if (!acting.isEmpty())
            carry(acting, () -> LATER.execute(deliver), lose);
        return !acting.isEmpty();
    }

    private static boolean isAimedAt(Rule rule, Subject subject, String target) {
        return rule.targets.contains(target)
            && subject.label().matches(rule.labels)
            && (rule.table == null
                || subject.tables().stream().anyMatch(each -> each.equals(rule.table) || each.endsWith("." + rule.table)));
    }

    /** Counts the message. The count is the length of a file, so that it outlives a restart. */
    private static boolean isDue(Rule rule, String target) {
        File count = Agent.FOLDER.resolve("matched-" + rule.id + "-" + target).toFile();
        long earlier = count.length();
        try (FileOutputStream file = new FileOutputStream(count, true)) {
            file.write('.');
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return earlier >= rule.skip && (rule.next == 0 || earlier < rule.skip + rule.next);
    }

    private static synchronized void carry(List<Rule> acting, Runnable deliver, Runnable lose) {
        if (acting.isEmpty()) {
            deliver.run();
            return;
        }
        Rule rule = acting.get(0);
        Runnable onward = () -> carry(acting.subList(1, acting.size()), deliver, lose);
        Queue<Runnable> queue = WAITING.get(rule.id);
        if (queue == null) {
            onward.run(); // The rule ended while an earlier one kept the message.
            return;
        }
        if (happens(rule.loss)) {
            lose.run();
            return;
        }
        for (int copies = happens(rule.duplicate) ? 2 : 1; copies > 0; copies--) {
            queue.add(onward);
            if (!rule.hold)
                LATER.schedule(() -> sendOldest(queue), rule.delayMs, TimeUnit.MILLISECONDS);
        }
    }

    private static synchronized void sendOldest(Queue<Runnable> queue) {
        if (!queue.isEmpty())
            queue.remove().run();
    }

    private static boolean happens(double share) {
        return ThreadLocalRandom.current().nextDouble() < share;
    }
}
