package referee;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.util.List;
import javax.management.Attribute;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanOperationInfo;
import javax.management.MBeanParameterInfo;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.apache.cassandra.config.Config;
import org.apache.cassandra.config.DatabaseDescriptor;
import org.apache.cassandra.tools.INodeProbeFactory;
import org.apache.cassandra.tools.NodeProbe;
import org.apache.cassandra.tools.NodeTool;
import org.apache.cassandra.tools.Output;
import org.apache.commons.lang3.ClassUtils;

/** What an operator does from outside, done inside the node: nodetool, MBeans and settings. */
final class Management {
    static String nodetool(String[] arguments) {
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        PrintStream stream = new PrintStream(printed, true, StandardCharsets.UTF_8);
        int status = new NodeTool(new OwnProbes(), new Output(stream, stream)).execute(arguments);
        if (status != 0)
            throw new IllegalStateException(printed.toString(StandardCharsets.UTF_8));
        return printed.toString(StandardCharsets.UTF_8);
    }

    static Object mbean(String name, String member, List<?> arguments) throws Exception {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        ObjectName bean = new ObjectName(name);
        for (MBeanAttributeInfo attribute : server.getMBeanInfo(bean).getAttributes()) {
            if (!attribute.getName().equals(member))
                continue;
            if (arguments.isEmpty())
                return server.getAttribute(bean, member);
            server.setAttribute(bean, new Attribute(member, convert(arguments.get(0), attribute.getType())));
            return null;
        }
        for (MBeanOperationInfo operation : server.getMBeanInfo(bean).getOperations()) {
            MBeanParameterInfo[] parameters = operation.getSignature();
            if (!operation.getName().equals(member) || parameters.length != arguments.size())
                continue;
            String[] types = new String[parameters.length];
            Object[] values = new Object[parameters.length];
            for (int i = 0; i < parameters.length; i++) {
                types[i] = parameters[i].getType();
                values[i] = convert(arguments.get(i), types[i]);
            }
            return server.invoke(bean, member, values, types);
        }
        throw new IllegalArgumentException(name + " has no " + member + " that takes " + arguments);
    }

    /** Sets the field that the MBeans' setters set. A null value stands for Cassandra's default. */
    static Object set(String setting, Object value) throws Exception {
        Field field = Config.class.getField(setting);
        Class<?> type = field.getType();
        Object converted;
        if (value == null)
            converted = field.get(new Config());
        else if (type.isPrimitive() || type.isEnum() || type.isInstance(value))
            converted = Agent.JSON.convertValue(value, type);
        else
            converted = type.getConstructor(String.class).newInstance(value); // A duration or a size.
        field.set(DatabaseDescriptor.getRawConfig(), converted);
        return null;
    }

    private static Object convert(Object value, String type) throws ClassNotFoundException {
        return Agent.JSON.convertValue(value, ClassUtils.getClass(type));
    }

    /** Connects to this node. It hides an IOException, on which nodetool would end the JVM. */
    private static final class OwnProbes implements INodeProbeFactory {
        public NodeProbe create(String host, int port) {
            try {
                return new NodeProbe("127.0.0.1", Integer.getInteger("cassandra.jmx.local.port"));
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }

        public NodeProbe create(String host, int port, String user, String password) {
            return create(host, port);
        }
    }
}
