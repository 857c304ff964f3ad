package digits

// Images returns the 64 pixels of each example of a batch, one image after
// another, and their labels. It is for models written in a framework.
func Images(batch []int) (images []float32, labels []int32) {
	all := examples()
	for _, i := range batch {
		for _, pixel := range all[i].x[:pixels] {
			images = append(images, float32(pixel))
		}
		labels = append(labels, int32(all[i].label))
	}
	return images, labels
}
