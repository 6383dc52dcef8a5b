import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import org.apache.hadoop.hive.common.type.*;
import org.apache.hadoop.hive.serde2.objectinspector.*;

/** Turns Hive's values into the canonical JSON of testdata/README.md. */
final class Canonical {
  private static final JsonNodeFactory JSON = JsonNodeFactory.instance;
  private static final DateTimeFormatter TIMESTAMP = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSS");

  JsonNode of(Object value, ObjectInspector inspector) {
    if (value == null) {
      return JSON.nullNode();
    }
    ArrayNode array = JSON.arrayNode();
    if (inspector instanceof ListObjectInspector list) {
      list.getList(value).forEach(item -> array.add(of(item, list.getListElementObjectInspector())));
    } else if (inspector instanceof MapObjectInspector map) {
      map.getMap(value).forEach((key, item) ->
          array.addArray().add(of(key, map.getMapKeyObjectInspector())).add(of(item, map.getMapValueObjectInspector())));
    } else if (inspector instanceof StructObjectInspector struct) {
      struct.getAllStructFieldRefs().forEach(field ->
          array.add(of(struct.getStructFieldData(value, field), field.getFieldObjectInspector())));
    } else if (inspector instanceof UnionObjectInspector union) {
      byte tag = union.getTag(value);
      array.add(tag).add(of(union.getField(value), union.getObjectInspectors().get(tag)));
    } else {
      return primitive(value, (PrimitiveObjectInspector) inspector);
    }
    return array;
  }

  private JsonNode primitive(Object lazy, PrimitiveObjectInspector inspector) {
    Object value = inspector.getPrimitiveJavaObject(lazy);
    if (value == null) {
      return JSON.nullNode();
    }
    return switch (inspector.getPrimitiveCategory()) {
      case BOOLEAN -> JSON.booleanNode((Boolean) value);
      case BYTE, SHORT, INT, LONG -> JSON.numberNode(((Number) value).longValue());
      case INTERVAL_YEAR_MONTH -> JSON.numberNode(((HiveIntervalYearMonth) value).getTotalMonths());
      default -> JSON.textNode(text(value, inspector));
    };
  }

  private String text(Object value, PrimitiveObjectInspector inspector) {
    if (value instanceof HiveDecimal decimal) {
      return decimal.bigDecimalValue().setScale(inspector.scale()).toPlainString();
    } else if (value instanceof HiveChar padded) {
      return padded.getPaddedValue();
    } else if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    } else if (value instanceof Date date) {
      return LocalDate.ofEpochDay(date.toEpochDay()).toString();
    } else if (value instanceof Timestamp time) {
      return TIMESTAMP.format(LocalDateTime.ofEpochSecond(time.toEpochSecond(), time.getNanos(), ZoneOffset.UTC));
    } else if (value instanceof TimestampTZ time) {
      return TIMESTAMP.format(time.getZonedDateTime().withZoneSameInstant(ZoneOffset.UTC)) + "Z";
    } else if (value instanceof HiveIntervalDayTime interval) {
      return BigDecimal.valueOf(interval.getTotalSeconds(), -9).add(BigDecimal.valueOf(interval.getNanos())).toPlainString();
    }
    return value.toString();
  }
}
