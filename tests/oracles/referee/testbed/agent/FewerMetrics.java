package referee;

import javax.management.ObjectName;
import org.apache.cassandra.utils.MBeanWrapper;

/** Publishes every MBean but the thousands of metrics of the system tables, which slow a node's start. */
public final class FewerMetrics extends MBeanWrapper.PlatformMBeanWrapper {
    public void registerMBean(Object bean, ObjectName name, OnException onException) {
        if (isWanted(name))
            super.registerMBean(bean, name, onException);
    }

    public void unregisterMBean(ObjectName name, OnException onException) {
        if (isWanted(name))
            super.unregisterMBean(name, onException);
    }

    private static boolean isWanted(ObjectName name) {
        String keyspace = name.getKeyProperty("keyspace");
        return keyspace == null || !keyspace.startsWith("system") || !name.getDomain().endsWith(".metrics");
    }
}
