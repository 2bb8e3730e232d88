package e2e

import (
	"fmt"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/pdata/pprofile/pprofileotlp"
)

func attributes(dictionary pprofile.ProfilesDictionary, indices pcommon.Int32Slice) map[string]string {
	out := map[string]string{}
	for _, index := range indices.All() {
		attribute := dictionary.AttributeTable().At(int(index))
		out[dictionary.StringTable().At(int(attribute.KeyStrindex()))] = attribute.Value().AsString()
	}
	return out
}

func decodeOTLPSample(t *testing.T, dictionary pprofile.ProfilesDictionary, from pprofile.Sample, scale int64) sample {
	to := sample{labels: attributes(dictionary, from.AttributeIndices())}
	for _, value := range from.Values().All() {
		to.value += value * scale
	}
	if from.Values().Len() == 0 {
		to.value = int64(from.TimestampsUnixNano().Len()) * scale
	}
	if link := dictionary.LinkTable().At(int(from.LinkIndex())); !link.SpanID().IsEmpty() {
		to.labels["trace_id"], to.labels["span_id"] = link.TraceID().String(), link.SpanID().String()
	}
	for _, index := range dictionary.StackTable().At(int(from.StackIndex())).LocationIndices().All() {
		location := dictionary.LocationTable().At(int(index))
		mapping := dictionary.MappingTable().At(int(location.MappingIndex()))
		ids := attributes(dictionary, mapping.AttributeIndices())
		buildID := ids["process.executable.build_id.gnu"] + ids["process.executable.build_id.htlhash"]
		if location.MappingIndex() != 0 && (buildID == "" || location.Address()-mapping.MemoryStart() >= mapping.MemoryLimit()-mapping.MemoryStart()) {
			t.Errorf("the location %#x has a bad mapping", location.Address())
		}
		for _, line := range location.Lines().All() {
			function := dictionary.FunctionTable().At(int(line.FunctionIndex()))
			to.stack = append(to.stack, dictionary.StringTable().At(int(function.NameStrindex())))
		}
	}
	return to
}

func decodeOTLP(t *testing.T, body []byte) (out []delivery) {
	request := pprofileotlp.NewExportRequest()
	check(request.UnmarshalProto(body))
	dictionary := request.Profiles().Dictionary()
	text := func(index int32) string { return dictionary.StringTable().At(int(index)) }
	for _, resource := range request.Profiles().ResourceProfiles().All() {
		series := map[string]string{}
		for key, value := range resource.Resource().Attributes().All() {
			series[key] = value.AsString()
		}
		for _, one := range resource.ScopeProfiles().At(0).Profiles().All() {
			shape := fmt.Sprint(text(0), text(one.SampleType().TypeStrindex()), "/", text(one.SampleType().UnitStrindex()),
				" per ", text(one.PeriodType().TypeStrindex()), "/", text(one.PeriodType().UnitStrindex()))
			if one.ProfileID().IsEmpty() || one.Samples().Len() > 16000 {
				t.Errorf("refusing %d samples of %q", one.Samples().Len(), shape)
			}
			scale := int64(1)
			if shape == "samples/count per cpu/nanoseconds" {
				scale = one.Period()
			}
			got := delivery{series: series, start: int64(one.Time()), types: []string{shape}}
			for _, from := range one.Samples().All() {
				got.samples = append(got.samples, decodeOTLPSample(t, dictionary, from, scale))
				got.timestamps += from.TimestampsUnixNano().Len()
				got.mostValues = max(got.mostValues, from.Values().Len())
				for _, at := range from.TimestampsUnixNano().All() {
					if from.Values().Len() == 0 && at-uint64(one.Time()) >= one.DurationNano() {
						t.Errorf("the time %d is outside the profile", at)
					}
				}
			}
			out = append(out, got)
		}
	}
	return out
}
